"""A trained model as an entry for a model track."""
