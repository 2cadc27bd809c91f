from . import datasets as datasets
from .formats.reading import read as read
from .formats.writing import write as write
from .model.builder import Model as Model
from .model.problem import Problem as Problem
