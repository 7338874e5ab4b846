package dev.txcache.server.internal.net;

import io.netty.buffer.ByteBufAllocator;
import io.netty.channel.embedded.EmbeddedChannel;
import io.netty.handler.codec.DecoderException;
import io.netty.handler.ssl.SslContext;
import io.netty.handler.ssl.SslContextBuilder;
import io.netty.handler.ssl.util.InsecureTrustManagerFactory;
import java.io.IOException;
import java.nio.file.Path;

/** Sets up the server's side of TLS. */
public final class Tls {
  private Tls() {}

  public static SslContext serverContext(Path certificate, Path key) {
    try {
      SslContext context = SslContextBuilder.forServer(certificate.toFile(), key.toFile()).build();
      rehearse(context);
      return context;
    } catch (IOException | IllegalArgumentException e) {
      throw new IllegalArgumentException(
          "Cannot set up TLS: "
              + e.getMessage()
              + ". Both must be readable PEM files; convert a key with: openssl pkcs8 -topk8 -nocrypt",
          e);
    } catch (DecoderException e) {
      throw new IllegalArgumentException(
          "--tls-key is not the key of --tls-cert: a handshake with them fails", e);
    }
  }

  /** Shakes hands in memory, with a client that checks only that the key fits the certificate. */
  private static void rehearse(SslContext context) throws IOException {
    SslContext anyone =
        SslContextBuilder.forClient().trustManager(InsecureTrustManagerFactory.INSTANCE).build();
    EmbeddedChannel server = new EmbeddedChannel(context.newHandler(ByteBufAllocator.DEFAULT));
    EmbeddedChannel client = new EmbeddedChannel(anyone.newHandler(ByteBufAllocator.DEFAULT));
    while (!client.outboundMessages().isEmpty() || !server.outboundMessages().isEmpty()) {
      pass(client, server);
      pass(server, client);
    }
    client.finishAndReleaseAll();
    server.finishAndReleaseAll();
  }

  private static void pass(EmbeddedChannel from, EmbeddedChannel to) {
    for (Object message; (message = from.readOutbound()) != null; ) {
      to.writeInbound(message);
    }
  }
}
