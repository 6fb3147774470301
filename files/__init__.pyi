from .checkpoints import Checkpoint as Checkpoint
from .models import load as load
from .models import save as save
from .studies import StudyStore as StudyStore
from .tables.histograms import prepare_histograms as prepare_histograms
from .tables.reading import read_table as read_table
from .tables.writing import write_table as write_table
