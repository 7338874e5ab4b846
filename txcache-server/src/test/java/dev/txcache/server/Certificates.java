package dev.txcache.server;

import dev.txcache.testing.Commands;
import java.nio.file.Path;

/** A self-signed certificate for 127.0.0.1, and its key. */
record Certificates(Path certificate, Path key) {
  static Certificates in(Path folder, String name) {
    Certificates made =
        new Certificates(folder.resolve(name + ".crt"), folder.resolve(name + ".key"));
    Commands.run(
        Commands.require("openssl"),
        "req",
        "-x509",
        "-newkey",
        "rsa:2048",
        "-nodes",
        "-days",
        2,
        "-subj",
        "/CN=" + name,
        "-addext",
        "subjectAltName=IP:127.0.0.1",
        "-keyout",
        made.key,
        "-out",
        made.certificate);
    return made;
  }
}
