"""Images as the recipes read them: decoded, cut into windows and cached. Nothing here needs torch."""
