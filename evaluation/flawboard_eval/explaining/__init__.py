"""Where a model fails: its mistakes one by one, kept so that its predictions need not be read again."""
