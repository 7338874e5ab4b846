package dev.txcache.internal.tier;

import java.io.IOException;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.KeyStore;
import java.security.cert.Certificate;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLSocketFactory;
import javax.net.ssl.TrustManagerFactory;
import org.jspecify.annotations.Nullable;

/** The certificates that a client accepts of the shared tier. */
public final class Trust {
  private Trust() {}

  /** Returns sockets that trust the certificates of a PEM file, or without one, the JVM's. */
  public static SSLSocketFactory sockets(@Nullable Path pem) {
    try {
      SSLContext context = SSLContext.getInstance("TLS");
      context.init(null, managers(pem).getTrustManagers(), null);
      return context.getSocketFactory();
    } catch (GeneralSecurityException e) {
      throw new IllegalStateException("this Java lacks TLS", e);
    }
  }

  static TrustManagerFactory managers(@Nullable Path pem) {
    try {
      TrustManagerFactory managers =
          TrustManagerFactory.getInstance(TrustManagerFactory.getDefaultAlgorithm());
      managers.init(pem == null ? null : read(pem));
      return managers;
    } catch (IOException | GeneralSecurityException e) {
      throw new IllegalStateException("this Java cannot set up its trusted certificates", e);
    }
  }

  private static KeyStore read(Path pem) throws IOException, GeneralSecurityException {
    KeyStore store = KeyStore.getInstance(KeyStore.getDefaultType());
    store.load(null, null);
    for (Certificate each : Pem.certificates("the certificates to trust", pem)) {
      store.setCertificateEntry("trusted" + store.size(), each);
    }
    return store;
  }
}
