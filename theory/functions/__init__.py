"""The functions of the claim language, each with its domain and the facts known about it."""

from .definition import Function
from .distributions import DISTRIBUTION_FUNCTIONS
from .elementary import ELEMENTARY
from .gamma import GAMMA_FAMILY

FUNCTIONS: dict[str, Function] = {
    function.name: function for function in (*ELEMENTARY, *GAMMA_FAMILY, *DISTRIBUTION_FUNCTIONS)
}
