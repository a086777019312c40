"""A private twemproxy, which Debian calls nutcracker."""

import json
import os
import shutil
import socket
import subprocess
from itertools import count
from pathlib import Path
from typing import Optional

import redis

from .ports import Port
from .queues import Queue
from .server import RedisServer, make_url
from .waiting import TIMEOUT, eventually

PROGRAM = shutil.which("nutcracker", path=f"{os.environ['PATH']}:/usr/sbin") or "nutcracker"


class Proxy:
    """Spreads keys over `shards`, which stay the caller's. `settings` go into its pool."""

    def __init__(self, folder: Path, shards: list[RedisServer], **settings: object) -> None:
        self.shards = shards
        self._ports = [Port(), Port()]
        self.port, stats_port = (port.number for port in self._ports)
        password: Optional[str] = settings.get("redis_auth")
        self.url = make_url(f"127.0.0.1:{self.port}", password)
        self.client = redis.Redis("127.0.0.1", self.port, 0, password, socket_timeout=TIMEOUT)
        pool = {
            "listen": f"127.0.0.1:{self.port}", "redis": "true", "hash_tag": "{}",
            "hash": "fnv1a_64", "distribution": "ketama", **settings,
        }
        lines = [f"  {name}: {json.dumps(value)}" for name, value in pool.items() if value]
        lines += ["  servers:"]
        lines += [f"   - {shard.address}:1 shard{index}" for index, shard in enumerate(shards)]
        (folder / "pool.yml").write_text("\n".join(["jobs:", *lines, ""]))
        self._log = folder / "proxy-log"
        self._command = [
            PROGRAM, f"--conf-file={folder}/pool.yml", f"--output={self._log}",
            f"--pid-file={folder}/pid", "--stats-addr=127.0.0.1", f"--stats-port={stats_port}",
        ]
        self.start()

    def start(self) -> None:
        self._process = subprocess.Popen(self._command, stdin=subprocess.DEVNULL)
        eventually(self._listens)

    def stop(self) -> None:
        self._process.kill()
        self._process.wait()
        self.client.connection_pool.disconnect()

    def close(self) -> None:
        self.stop()
        for port in self._ports:
            port.close()

    def owner(self, key: str) -> RedisServer:
        info = self.client.eval("return redis.call('INFO', 'server')", 1, key).decode()
        return next(shard for shard in self.shards if f"tcp_port:{shard.port}\r" in info)

    def queue(self, name: str, prefix: str = "") -> Queue:
        return Queue(self.owner(f"{prefix}queues:{name}").client, name, prefix)

    def name_on(self, shard: RedisServer, stem: str = "q") -> str:
        """A name in braces for a queue that the shard has."""
        return next(name for n in count() if self.owner(name := f"{{{n}{stem}}}") is shard)

    def leftovers(self) -> list[bytes]:
        return [key for shard in self.shards for key in shard.leftovers()]

    def _listens(self) -> bool:
        assert self._process.poll() is None, f"nutcracker exited:\n{self._log.read_text()}"
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0
