package dev.txcache.server;

import dev.txcache.internal.tier.TierUrl;
import dev.txcache.server.internal.net.BufferLimits;
import dev.txcache.server.internal.net.Ports;
import dev.txcache.server.internal.net.Service;
import dev.txcache.server.internal.observe.Monitor;
import dev.txcache.server.internal.store.Follower;
import dev.txcache.server.internal.store.SaveFile;
import java.io.IOException;
import java.lang.System.Logger.Level;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;

/** A running server: its databases, its ports and its file. */
final class CacheServer {
  private static final System.Logger LOG = System.getLogger("dev.txcache");

  private final List<Follower> databases = new ArrayList<>();
  private final @Nullable SaveFile file;
  private final Ports ports;
  private final AtomicBoolean isSaving = new AtomicBoolean();

  /** Returns once it serves, and has said so on standard output. */
  CacheServer(Options options) {
    String secret = Secrets.read(options.secretFile);
    InetSocketAddress address = options.cacheAddress(secret);
    InetSocketAddress httpAddress = new InetSocketAddress(address.getAddress(), options.httpPort());
    long maxBytes = options.maxBytes();
    BufferLimits buffers = options.buffers();
    Monitor monitor = new Monitor(maxBytes, buffers.totalBytes(), options.maxConnections());
    file = options.file == null ? null : new SaveFile(options.file);
    Follower.Allowance allowance =
        new Follower.Allowance(
            maxBytes / options.databases().size(), options.maxStaleness(), monitor.tally(), file);
    for (String url : options.databases()) {
      Follower database = new Follower(url, allowance);
      if (databases.stream().anyMatch(other -> other.name().equals(database.name()))) {
        throw new IllegalArgumentException("--database names " + database.name() + " twice");
      }
      databases.add(database);
      monitor.watch(database);
    }
    Service service =
        new Service(
            databases,
            monitor.tally(),
            monitor.traffic(),
            secret,
            options.tls(),
            this::saveInBackground);

    ports = new Ports(buffers, monitor.traffic());
    int httpPort = ports.serveHttp(httpAddress, monitor);
    databases.forEach(Follower::start);
    int port = ports.serveCache(address, service);
    monitor.markServing();
    Runtime.getRuntime().addShutdownHook(new Thread(this::stop));
    String host = address.getHostString();
    System.out.printf(
        "Serving %s://%s with %d MB over %s; metrics are at http://%s/metrics%n",
        service.tls() == null ? "txcache" : "txcaches",
        new TierUrl.Host(host, port),
        maxBytes >> 20,
        Ports.transport(),
        new TierUrl.Host(host, httpPort));
  }

  private CompletableFuture<String> saveInBackground() {
    SaveFile target = file;
    if (target == null || !isSaving.compareAndSet(false, true)) {
      return CompletableFuture.failedFuture(
          new IOException(
              target == null ? "it was started without --file" : "it is saving already"));
    }
    CompletableFuture<String> done = new CompletableFuture<>();
    new Thread(() -> save(target, done), "txcache-save").start();
    return done;
  }

  private void save(SaveFile target, CompletableFuture<String> done) {
    try {
      String outcome = target.save(databases);
      LOG.log(Level.INFO, "{0}", outcome);
      isSaving.set(false);
      done.complete(outcome);
    } catch (IOException | RuntimeException e) {
      LOG.log(Level.WARNING, "The entries were not saved: {0}", e.toString());
      isSaving.set(false);
      done.completeExceptionally(e);
    }
  }

  private void stop() {
    ports.close();
    if (file != null) {
      save(file, new CompletableFuture<>());
    }
    databases.forEach(Follower::close);
  }
}
