"""Contract tests: what every model, threat, defence and detector must do, on tiny data.

Run ``python -m llmrec.testing FILE.py``, or in your own test suite::

    @pytest.mark.parametrize("case", llmrec.testing.cases(plugins=["my_defense.py"]), ids=str)
    def test_contract(case):
        case.run()
"""

from llmrec.testing.suite import Case, cases, check, isolated
from llmrec.testing.trial import ContractError

__all__ = ["Case", "ContractError", "cases", "check", "isolated"]
