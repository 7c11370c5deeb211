"""Creating and changing challenges. The API, forms, configuration files and `flawboard host` all come here."""
