package dev.txcache.server;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_16;
import static java.nio.charset.StandardCharsets.UTF_16LE;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.junit.jupiter.api.Named.named;

import dev.txcache.internal.tier.Pem;
import dev.txcache.internal.tier.TierSettings;
import dev.txcache.internal.tier.TierUrl;
import dev.txcache.internal.tier.Trust;
import dev.txcache.server.internal.net.Tls;
import dev.txcache.testing.Commands;
import java.io.IOException;
import java.nio.charset.Charset;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Named;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Secrets, certificates and keys, as people save them. */
class TypedFilesTest {
  private static final String SECRET = "sixteen or more caractères";

  @TempDir static Path folder;
  private static Certificates own;
  private static Certificates other;

  @BeforeAll
  static void makeCertificates() {
    own = Certificates.in(folder, "own");
    other = Certificates.in(folder, "other");
  }

  static Stream<Named<UnaryOperator<String>>> harmlessEdits() {
    return Stream.of(
        named("a byte-order mark", text -> "\uFEFF" + text),
        named("CR and LF", text -> text.replace("\n", "\r\n")),
        named("CR alone", text -> text.replace("\n", "\r")),
        named("no last line end", String::strip),
        named("empty lines around", text -> "\n\n" + text + "\n \n"),
        named("indented", text -> text.indent(2)),
        named("pasted from a page", text -> "\u00A0" + text.strip() + "\u200B\n"),
        named("an end-of-file mark", text -> text + "\u001A"),
        named("accents apart", text -> text.replace("è", "e\u0300")));
  }

  @ParameterizedTest
  @MethodSource("harmlessEdits")
  void anEditedFileMeansTheSame(UnaryOperator<String> edit) throws IOException {
    String secret = edit.apply(SECRET + "\n");
    assertThat(Secrets.read(file(secret))).isEqualTo(SECRET);
    assertThat(clientsSecret("txcache://cache", secret)).isEqualTo(SECRET);

    String certificate = edit.apply(Files.readString(own.certificate()));
    String key = edit.apply(Files.readString(own.key()));
    assertThat(Pem.privateKey("key", file(key))).isEqualTo(Pem.privateKey("key", own.key()));
    assertThat(
            Pem.certificates(
                "two", file(edit.apply(Files.readString(other.certificate())) + certificate)))
        .containsExactly(
            Pem.certificates("other", other.certificate()).get(0),
            Pem.certificates("own", own.certificate()).get(0));
  }

  @Test
  void oneFileMayHoldNotesTheKeyAndTheCertificate() throws IOException {
    Path all =
        file(
            "Bag Attributes: é\n"
                + Files.readString(own.key()).replace('\n', ' ')
                + Files.readString(own.certificate()),
            ISO_8859_1);
    assertThat(Tls.serverContext(all, all).isServer()).isTrue();
  }

  @Test
  void aLongSecretMayBeWrappedAsOpensslPrintsIt() throws IOException {
    String wrapped = "A".repeat(64) + "\nBB==";
    assertThat(Secrets.read(file(wrapped.replace("\n", "\r\n")))).isEqualTo(wrapped);
  }

  @Test
  void aRedisPasswordLosesOnlyWhatItsFileAdded() {
    assertThat(clientsSecret("redis://cache", "\uFEFF p@ss \r\n")).isEqualTo(" p@ss ");
  }

  @Test
  void anotherEncodingIsNamed() throws IOException {
    for (Charset charset : List.of(UTF_16, UTF_16LE, ISO_8859_1)) {
      Path secret = file(SECRET, charset);
      refuses(() -> Secrets.read(secret), "--secret-file is not UTF-8");
      String misread = new String(SECRET.getBytes(charset), UTF_8);
      refuses(() -> clientsSecret("redis://cache", misread), "txcache.shared.secret is not UTF-8");
    }
    Path certificate = file(Files.readString(own.certificate()), UTF_16);
    refuses(() -> Trust.sockets(certificate), "UTF-16");
    refuses(() -> Tls.serverContext(certificate, own.key()), "UTF-16");
  }

  @Test
  void aFileWithMoreOrLessInItIsNamed() throws IOException {
    Path titled = file("# the cache's secret\n" + SECRET);
    refuses(() -> Secrets.read(titled), "several lines");

    String certificate = Files.readString(own.certificate());
    Path cutShort = file(certificate + certificate.substring(0, 200));
    refuses(() -> Trust.sockets(cutShort), "cut short");
    Path escaped = file(certificate.replace("\n", "\\n"));
    refuses(() -> Trust.sockets(escaped), "not Base64");
    Path disordered = file(Files.readString(other.certificate()) + certificate);
    refuses(() -> Tls.serverContext(disordered, own.key()), "certificate first");
    refuses(() -> Tls.serverContext(own.certificate(), own.certificate()), "no private key");
    Path encrypted =
        file(Commands.run("openssl", "pkcs8", "-topk8", "-passout", "pass:x", "-in", own.key()));
    refuses(() -> Tls.serverContext(own.certificate(), encrypted), "-nocrypt");
  }

  private static void refuses(Runnable reading, String words) {
    assertThatIllegalArgumentException()
        .isThrownBy(reading::run)
        .withMessageContaining(words)
        .withMessageNotContaining("sixteen");
  }

  private static String clientsSecret(String url, String typed) {
    return new TierSettings(TierUrl.parse("url", url), typed, Duration.ZERO, null, null).secret();
  }

  private static Path file(String text) throws IOException {
    return Files.writeString(Files.createTempFile(folder, "typed", ""), text);
  }

  private static Path file(String text, Charset charset) throws IOException {
    return Files.writeString(Files.createTempFile(folder, "typed", ""), text, charset);
  }
}
