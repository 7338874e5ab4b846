package dev.txcache.harness.contenders;

import dev.txcache.harness.engine.Child;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;

/** A private Redis on loopback that keeps nothing on disk. */
record RedisServer(Child process, int port) {
  private static final String PROGRAM = "redis-server";

  static boolean isInstalled() {
    return Arrays.stream(System.getenv().getOrDefault("PATH", "").split(":", -1))
        .anyMatch(folder -> Files.isExecutable(Path.of(folder, PROGRAM)));
  }

  static RedisServer start() throws IOException {
    int port;
    try (ServerSocket free = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
      port = free.getLocalPort();
    }
    Child process =
        new Child(
            PROGRAM,
            "--bind",
            "127.0.0.1",
            "--port",
            "" + port,
            "--save",
            "",
            "--dbfilename",
            "none-" + port);
    if (process.output().lines().noneMatch(line -> line.contains("Ready to accept connections"))) {
      throw new IOException(PROGRAM + " did not start on port " + port);
    }
    return new RedisServer(process, port);
  }
}
