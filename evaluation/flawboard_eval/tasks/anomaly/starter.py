"""The starter entry of an anomaly track."""

from flawboard_eval.scoring.starters import Starter

STARTER = Starter("""
    anomaly_map = oddness(image)
    # Higher means more anomalous. The map is (H, W). Either may be left out, but pixel metrics need the map.
    return {"score": float(anomaly_map.max()), "map": anomaly_map}
""")
