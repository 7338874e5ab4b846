package dev.txcache.server.internal.net;

import java.util.List;

/** What the HTTP port shows. */
public interface Pages {
  /** Returns them in Prometheus's text format. */
  String metrics();

  /** Returns nothing if the server is healthy. */
  List<String> problems();
}
