package dev.txcache.internal.tier;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.text.Normalizer;
import java.util.regex.Pattern;

/** Cleans up text from editors and shells. Errors name the setting, and never quote the text. */
public final class TypedText {
  private static final int MAX_FILE_BYTES = 4 << 20;

  /** Unicode white space, line ends, and invisible characters such as the byte-order mark. */
  private static final String INVISIBLE = "[\\p{Z}\\p{Cc}\\p{Cf}]";

  private static final Pattern MARGINS =
      Pattern.compile("^" + INVISIBLE + "++|(?<!" + INVISIBLE + ")" + INVISIBLE + "++\\z");

  /** One line, after any full lines of Base64, which is how openssl prints a long secret. */
  private static final Pattern SECRET = Pattern.compile("(?:[A-Za-z0-9+/]{64,}+\n)*+[^\n]*");

  private TypedText() {}

  /** Returns a file's text. Bytes that are not UTF-8 become U+FFFD. */
  public static String read(String setting, Path file) {
    try (InputStream in = Files.newInputStream(file)) {
      byte[] bytes = in.readNBytes(MAX_FILE_BYTES + 1);
      if (bytes.length > MAX_FILE_BYTES) {
        throw new IllegalArgumentException(
            "%s: %s is larger than 4 MB; is it the right file?".formatted(setting, file));
      }
      return new String(bytes, UTF_8);
    } catch (IOException e) {
      throw new IllegalArgumentException("Cannot read " + setting + ": " + e, e);
    }
  }

  /** Removes white space and invisible characters from both ends. */
  public static String trim(String text) {
    return MARGINS.matcher(text).replaceAll("");
  }

  /** Normalizes a cache server's secret, so that client and server derive the same bytes. */
  public static String secret(String setting, String typed) {
    String lines = trim(checkedUtf8(setting, typed)).replaceAll("\r\n?", "\n");
    if (!SECRET.matcher(lines).matches()) {
      throw new IllegalArgumentException(
          setting + " has several lines; leave only the secret, on one line");
    }
    return Normalizer.normalize(lines, Normalizer.Form.NFC);
  }

  /** Strips a Valkey or Redis password of a byte-order mark and final line ends, but not spaces. */
  static String password(String setting, String typed) {
    return checkedUtf8(setting, typed).replaceAll("^\uFEFF|[\r\n]+\\z", "");
  }

  private static String checkedUtf8(String setting, String text) {
    if (text.indexOf('\uFFFD') >= 0 || text.indexOf(0) >= 0) {
      throw new IllegalArgumentException(
          setting + " is not UTF-8 text. Save it as UTF-8, and not as UTF-16 or in a code page");
    }
    return text;
  }
}
