"""On a cluster we spell a queue's keys as the application does, with or without braces."""

import json


def test_dispatch_and_laravel_push_to_one_list(laravel, new_cluster):
    app = laravel.as_home()
    [node] = new_cluster(shards=1).nodes
    laravel.configure(REDIS_SETTINGS=json.dumps({
        "client": "predis", "options": {"cluster": "redis", "prefix": "{shop}:"},
        "clusters": {"default": [{"host": "127.0.0.1", "port": node.port}]},
    }))
    laravel.act()
    [key] = node.client.keys("*queues:*default") + node.client.keys("*queues:{default}")

    app.send(r"App\Jobs\Record@handle")

    assert node.client.llen(key) == 2
    assert len(app.drain().wait_for("success", 2)) == 2
