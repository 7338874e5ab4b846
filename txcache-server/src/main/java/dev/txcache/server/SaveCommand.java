package dev.txcache.server;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.txcache.internal.share.Wire;
import dev.txcache.internal.tier.ServerConnection;
import dev.txcache.internal.tier.TierUrl;
import dev.txcache.internal.tier.Trust;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.concurrent.Callable;
import javax.net.ssl.SSLSocketFactory;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** Asks running servers to save. */
@Command(name = "save", description = "Have running servers save their entries now.")
final class SaveCommand implements Callable<Integer> {
  private static final Duration PATIENCE = Duration.ofMinutes(30);

  @Parameters(
      paramLabel = "URL",
      arity = "0..1",
      description = "The servers, as clients name them (default: ${DEFAULT-VALUE}).")
  String url = "txcache://127.0.0.1:" + Wire.DEFAULT_PORT;

  @Option(
      names = "--secret-file",
      paramLabel = "FILE",
      description = "Holds the secret. Or set TXCACHE_SECRET.")
  @Nullable Path secretFile;

  @Option(
      names = "--trust",
      paramLabel = "PEM",
      description = "The certificates to trust for txcaches://.")
  @Nullable Path trust;

  @Override
  public Integer call() {
    TierUrl servers = TierUrl.parse("The argument", url);
    if (servers.isRedis()) {
      throw new IllegalArgumentException(
          "Only cache servers save this way; begin the URL with txcache://");
    }
    String secret = Secrets.read(secretFile);
    SSLSocketFactory tls = servers.usesTls() ? Trust.sockets(trust) : null;
    int status = 0;
    for (TierUrl.Host host : servers.hosts()) {
      try (ServerConnection connection = ServerConnection.open(host, tls, secret)) {
        System.out.println(
            host
                + ": "
                + UTF_8.decode(
                    connection.exchange(ServerConnection.frame(Wire.SAVE, 0), PATIENCE)));
      } catch (IOException e) {
        System.err.println(host + " failed: " + e.getMessage());
        status = 1;
      }
    }
    return status;
  }
}
