"""Where the site and the sandbox meet: the job that runs a model, and the sandbox that the settings describe."""
