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

/** Decides which TLS certificates a client accepts from the shared tier. */
public final class Trust {
  private Trust() {}

  /** Returns a factory that trusts the PEM file's certificates, or the JVM's given null. */
  public static SSLSocketFactory sockets(@Nullable Path pem) {
    try {
      SSLContext context = SSLContext.getInstance("TLS");
      context.init(null, managerFactory(pem).getTrustManagers(), null);
      return context.getSocketFactory();
    } catch (GeneralSecurityException e) {
      throw new IllegalStateException("this Java lacks TLS", e);
    }
  }

  static TrustManagerFactory managerFactory(@Nullable Path pem) {
    try {
      TrustManagerFactory factory =
          TrustManagerFactory.getInstance(TrustManagerFactory.getDefaultAlgorithm());
      factory.init(pem == null ? null : readKeyStore(pem));
      return factory;
    } catch (IOException | GeneralSecurityException e) {
      throw new IllegalStateException("this Java cannot set up its trusted certificates", e);
    }
  }

  private static KeyStore readKeyStore(Path pem) throws IOException, GeneralSecurityException {
    KeyStore store = KeyStore.getInstance(KeyStore.getDefaultType());
    store.load(null, null);
    for (Certificate each : Pem.certificates("the certificates to trust", pem)) {
      store.setCertificateEntry("trusted" + store.size(), each);
    }
    return store;
  }
}
