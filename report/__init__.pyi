from .mixtures.html import fit_page as fit_page
from .mixtures.plots import plot_class_histograms as plot_class_histograms
from .mixtures.plots import plot_correlations as plot_correlations
from .mixtures.plots import plot_criterion as plot_criterion
from .mixtures.plots import plot_ternary as plot_ternary
from .mixtures.summary import summarise_fit as summarise_fit
from .mixtures.text import print_fit as print_fit
