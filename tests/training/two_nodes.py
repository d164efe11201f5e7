"""Start a Ray cluster of two nodes and print its address. A line on stdin kills the second."""

import sys

from ray.cluster_utils import Cluster

cluster = Cluster()
node = {"num_cpus": 1, "node_ip_address": "127.0.0.1", "object_store_memory": 80_000_000}
cluster.add_node(include_dashboard=False, no_monitor=True, **node)
second = cluster.add_node(**node)
print(cluster.address, flush=True)
if sys.stdin.readline():
    cluster.remove_node(second, allow_graceful=False)
    print("killed", flush=True)
    sys.stdin.read()
cluster.shutdown()
