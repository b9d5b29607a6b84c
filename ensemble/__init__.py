"""C4.5 trees and their ensembles, as scikit-learn estimators."""
