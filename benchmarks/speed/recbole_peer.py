"""RecBole's side of recbole_race.py, which runs this in RecBole's own environment.

It trains with RecBole's defaults on the events in FOLDER/train.csv. After each epoch it saves the
score of every user for every item, and prints the seconds that training has taken so far.
"""

import itertools
import logging
import os
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from recbole.config import Config
from recbole.data import create_dataset, data_preparation
from recbole.data.interaction import Interaction
from recbole.utils import get_model, get_trainer, init_seed

name, folder, threads = sys.argv[1], Path(sys.argv[2]), int(sys.argv[3])
del sys.argv[1:]  # RecBole reads settings from there
os.chdir(folder)
torch.set_num_threads(threads)
logging.disable(logging.WARNING)

events = pd.read_csv("train.csv").rename_axis("timestamp").reset_index()
Path("split").mkdir()
header = ["timestamp:float", "user_id:token", "item_id:token"]
events.to_csv("split/split.inter", sep="\t", index=False, header=header)
settings = {
    "data_path": str(folder),
    "load_col": {"inter": ["user_id", "item_id", "timestamp"]},
    "eval_args": {"split": {"RS": [1, 0, 0]}, "order": "TO", "group_by": "user", "mode": "full"},
    "use_gpu": False,
}
if name == "SASRec":
    settings["train_neg_sample_args"] = None
config = Config(name, "split", config_dict=settings)
init_seed(config["seed"], True)
dataset = create_dataset(config)
batches = data_preparation(config, dataset)[0]
model = get_model(name)(config, batches.dataset)
trainer = get_trainer(config["MODEL_TYPE"], name)(config, model)

histories = events.groupby("user")["item"].agg(lambda ids: [str(each) for each in ids][-50:])
latest = [torch.tensor(dataset.token2id("item_id", each)) for each in histories]
everyone = Interaction(
    {
        "user_id": torch.tensor(dataset.token2id("user_id", [str(u) for u in histories.index])),
        "item_id_list": torch.nn.utils.rnn.pad_sequence(latest, batch_first=True),
        "item_length": torch.tensor([len(each) for each in latest]),
    }
)
items, seconds = dataset.field2id_token["item_id"][1:].astype(int), 0.0
for epoch in itertools.count():
    started = time.perf_counter()
    trainer._train_epoch(batches, epoch)
    seconds += time.perf_counter() - started
    with torch.no_grad():
        scores = model.eval().full_sort_predict(everyone).view(len(latest), -1)[:, 1:]
    np.savez("scores.npz", users=histories.index, items=items, scores=scores)
    print("seconds", seconds, flush=True)
    if not sys.stdin.readline():
        break
