package dev.txcache.server.internal.net;

import dev.txcache.internal.tier.Pem;
import io.netty.buffer.ByteBufAllocator;
import io.netty.channel.embedded.EmbeddedChannel;
import io.netty.handler.codec.DecoderException;
import io.netty.handler.ssl.SslContext;
import io.netty.handler.ssl.SslContextBuilder;
import io.netty.handler.ssl.util.InsecureTrustManagerFactory;
import java.io.IOException;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.KeyFactory;
import java.security.KeyStoreException;
import java.security.PrivateKey;
import java.security.cert.X509Certificate;
import java.security.spec.PKCS8EncodedKeySpec;

/** Sets up the server's side of TLS. */
public final class Tls {
  private Tls() {}

  public static SslContext serverContext(Path certificate, Path key) {
    try {
      X509Certificate[] chain =
          Pem.certificates("--tls-cert", certificate).toArray(X509Certificate[]::new);
      SslContext context = SslContextBuilder.forServer(privateKey(key, chain[0]), chain).build();
      rehearse(context);
      return context;
    } catch (IOException | IllegalArgumentException e) {
      throw new IllegalArgumentException("Cannot set up TLS: " + describe(e), e);
    } catch (DecoderException e) {
      throw new IllegalArgumentException(
          "--tls-key is not the key of --tls-cert: a handshake with them fails", e);
    }
  }

  private static String describe(Exception error) {
    return error.getCause() instanceof KeyStoreException
        ? "--tls-cert must hold the server's certificate first, and then each one's issuer"
        : String.valueOf(error.getMessage());
  }

  private static PrivateKey privateKey(Path file, X509Certificate certificate) {
    byte[] encoded = Pem.privateKey("--tls-key", file);
    try {
      return KeyFactory.getInstance(certificate.getPublicKey().getAlgorithm())
          .generatePrivate(new PKCS8EncodedKeySpec(encoded));
    } catch (GeneralSecurityException e) {
      throw new IllegalArgumentException(
          "--tls-key is damaged, or is not the key of the first certificate in --tls-cert", e);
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
