from .checking import assert_holds as assert_holds
from .checking import best_constant as best_constant
from .checking import check as check
from .checking import check_each as check_each
from .checking import evaluate as evaluate
from .result import InconsistencyError as InconsistencyError
from .result import Result as Result
