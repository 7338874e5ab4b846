package dev.txcache.internal.tier;

import java.io.ByteArrayInputStream;
import java.nio.file.Path;
import java.security.cert.CertificateException;
import java.security.cert.CertificateFactory;
import java.security.cert.X509Certificate;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Reads certificates and keys from PEM files, whatever is around the blocks and however their lines
 * are broken. The JDK's own reader silently skips a block that follows a byte-order mark.
 */
public final class Pem {
  private static final Pattern BEGIN = Pattern.compile("-----BEGIN ([A-Z0-9 ]+)-----");

  private record Block(String label, String body) {}

  private Pem() {}

  /** Returns the file's certificates in order. Throws if there are none. */
  public static List<X509Certificate> certificates(String setting, Path file) {
    List<X509Certificate> found = new ArrayList<>();
    for (Block block : blocks(setting, file)) {
      if (block.label.endsWith("CERTIFICATE")) {
        try {
          found.add(
              (X509Certificate)
                  CertificateFactory.getInstance("X.509")
                      .generateCertificate(new ByteArrayInputStream(decode(setting, file, block))));
        } catch (CertificateException e) {
          throw invalidFile(setting, file, "has a damaged certificate (" + e.getMessage() + ")");
        }
      }
    }
    if (found.isEmpty()) {
      throw invalidFile(
          setting, file, "holds no certificate; it must have -----BEGIN CERTIFICATE-----");
    }
    return found;
  }

  /** Returns the file's first private key. Throws unless it is unencrypted PKCS #8. */
  public static byte[] privateKey(String setting, Path file) {
    Block key =
        blocks(setting, file).stream()
            .filter(block -> block.label.endsWith("PRIVATE KEY"))
            .findFirst()
            .orElseThrow(() -> invalidFile(setting, file, "holds no private key"));
    if (!key.label.equals("PRIVATE KEY")) {
      throw invalidFile(
          setting,
          file,
          "holds an " + key.label + "; convert it with: openssl pkcs8 -topk8 -nocrypt");
    }
    return decode(setting, file, key);
  }

  private static List<Block> blocks(String setting, Path file) {
    String text = TypedText.read(setting, file);
    List<Block> blocks = new ArrayList<>();
    for (Matcher begin = BEGIN.matcher(text); begin.find(); ) {
      String label = begin.group(1);
      int end = text.indexOf("-----", begin.end());
      if (end < 0 || !text.startsWith("-----END " + label + "-----", end)) {
        throw invalidFile(setting, file, "is cut short: a " + label + " has no END line");
      }
      blocks.add(new Block(label, text.substring(begin.end(), end)));
    }
    if (blocks.isEmpty()) {
      throw invalidFile(
          setting,
          file,
          "has no -----BEGIN line. Save it as UTF-8 if it is UTF-16, or convert it to PEM with openssl if it is DER or PKCS #12");
    }
    return blocks;
  }

  @SuppressWarnings("UnusedException") // its message quotes a part of the key
  private static byte[] decode(String setting, Path file, Block block) {
    try {
      return Base64.getDecoder().decode(block.body.replaceAll("[\\s\\p{Z}]", ""));
    } catch (IllegalArgumentException e) {
      throw invalidFile(
          setting, file, "has a " + block.label + " that is not Base64; copy it again");
    }
  }

  private static IllegalArgumentException invalidFile(String setting, Path file, String problem) {
    return new IllegalArgumentException(setting + ": " + file + " " + problem);
  }
}
