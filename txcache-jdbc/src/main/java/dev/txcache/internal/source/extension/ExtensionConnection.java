package dev.txcache.internal.source.extension;

import static java.util.Objects.requireNonNull;

import dev.txcache.internal.log.Changes;
import dev.txcache.internal.pgjdbc.PostgresConnection;
import dev.txcache.internal.reason.Reason;
import dev.txcache.internal.session.SourceLink;
import dev.txcache.internal.source.ReadSet;
import dev.txcache.internal.source.TagLayout;
import dev.txcache.internal.source.Token;
import java.nio.ByteBuffer;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.Arrays;
import java.util.HexFormat;
import org.jspecify.annotations.Nullable;
import org.postgresql.core.BaseConnection;

/**
 * The extension's side of one borrowed connection. Not thread-safe.
 *
 * <p>The extension sends reports, tokens and the scope as parameter statuses, along with the
 * replies to the application's own SQL. pgjdbc keeps only the last of each name, as a new string,
 * so identity tells what is new. Reports are numbered, and a gap shows that one was overwritten.
 */
@SuppressWarnings("ReferenceEquality")
final class ExtensionConnection implements SourceLink {
  private static final String TOKEN = "txcache.token";
  private static final String NO_ERA = "0 ";
  private static final String SCOPE = "txcache.scope";
  private static final String OPEN = "txcache.open";
  private static final String ASK_FOR_WRITES = "SHOW txcache.resend_scope";
  private static final String WROTE = "txcache.wrote.";

  private final PostgresConnection connection;
  private final BaseConnection pgjdbc;
  private final long client;
  private @Nullable String lastReport;
  private @Nullable String lastToken;
  private @Nullable String lastOpen;
  private @Nullable Uncommitted uncommitted;

  /** Whether asking is futile until the transaction ends: it has been done, or a pin entered. */
  private boolean hasAskedForWrites;

  /** The number of the last report that has been accounted for. */
  private long sequence;

  ExtensionConnection(PostgresConnection connection, long subscriber) {
    this.connection = connection;
    this.pgjdbc = connection.pgjdbc();
    this.client = EnterCall.clientOf(subscriber, pgjdbc.getQueryExecutor().getBackendPID());
    this.lastReport = Pieces.OF_REPORT.first(pgjdbc);
    this.lastToken = pgjdbc.getParameterStatus(TOKEN);
  }

  @Override
  public boolean can(Capability capability) {
    return switch (capability) {
      case ENTER_WITH_STATEMENT -> connection.canJoinStatements();
      case ENTER_AT_ANY_TIME -> true;
      case ANNOUNCE_COMMITS -> lastToken != null;
      case PREFER_LIVE_QUERIES -> false;
    };
  }

  @Override
  public long knownScope() {
    String scope = pgjdbc.getParameterStatus(SCOPE);
    return scope == null ? 0 : HexFormat.fromHexDigitsToLong(scope);
  }

  @Override
  public long askScope() throws SQLException {
    if (knownScope() == 0 && connection.isIdle() && !connection.isReplica()) {
      pgjdbc
          .execSQLQuery("SELECT pg_catalog.current_setting('txcache.resend_scope', true)")
          .close();
    }
    if (needsIntroduction()) {
      introduce();
    }
    return knownScope();
  }

  /** A backend sends the changes with a commit only once it knows whose it is. */
  private boolean needsIntroduction() {
    return lastToken != null
        && !lastToken.startsWith(NO_ERA)
        && connection.isIdle()
        && Pieces.OF_NEWS.first(pgjdbc) == null;
  }

  private void introduce() throws SQLException {
    String sql = new EnterCall(client, new Request(0, 0, 0, true)).literalSql();
    try {
      connection.withoutResultLimit(() -> connection.queryWithoutBegin(sql)).close();
    } catch (SQLException e) {
      if (!isRefusal(e)) {
        throw e;
      }
    }
  }

  @Override
  public Reply enter(Request request) throws SQLException {
    boolean wasIdle = connection.isIdle();
    String sql = new EnterCall(client, request).literalSql();
    boolean needsBegin = wasIdle && pgjdbc.getAutoCommit();
    boolean joinsBegin = needsBegin && connection.canJoinStatements();
    if (needsBegin && !joinsBegin) {
      pgjdbc.execSQLUpdate("BEGIN");
    }
    lastReport = Pieces.OF_REPORT.first(pgjdbc);
    // Not prepared, since a stale statement would abort a transaction that is not ours to repeat.
    try (Statement statement = pgjdbc.createStatement()) {
      if (!connection.withoutResultLimit(
          () -> statement.execute(joinsBegin ? "BEGIN;" + sql : sql))) {
        statement.getMoreResults();
      }
      return readReply(statement.getResultSet());
    } catch (SQLException e) {
      String refusal = ExtensionErrors.refusal(e);
      if (refusal == null || !wasIdle) {
        throw e;
      }
      connection.rollBack();
      return new Refused(refusal);
    }
  }

  @Override
  public Reply enterAndRun(Request request, Joinable statement) throws SQLException {
    lastReport = Pieces.OF_REPORT.first(pgjdbc);
    return statement.executeAfter(new EnterCall(client, request), this::readReply);
  }

  private Reply readReply(ResultSet row) throws SQLException {
    hasAskedForWrites = true;
    row.next();
    return Replies.ofEnter(row.getBytes(1), last -> sequence = last);
  }

  @Override
  public boolean isRefusal(SQLException error) {
    return ExtensionErrors.refusal(error) != null;
  }

  /**
   * Passes over the statements by which pgjdbc has looked up types and columns since the last
   * report. It keeps the answers for the life of the connection, so they belong to no snapshot.
   * They read the catalogs, and so have no tags: a report that has any is of something else, and
   * leaves a gap in the sequence.
   */
  @Override
  public void beforeStatement() {
    ReadReport report = takeNewReport();
    if (report != null && report.reads() instanceof ReadSet.Uncacheable) {
      sequence = report.sequence();
    }
  }

  @Override
  public @Nullable Report takeReport() {
    ReadReport report = takeNewReport();
    if (report == null) {
      return null;
    }
    ReadSet reads = report.reads();
    if (report.sequence() != sequence + 1
        && !reads.isUncacheableFor(Reason.DDL)
        && !reads.isUncacheableFor(Reason.WRITES)) {
      boolean mayBeOfLookup = report.sequence() > sequence && reads instanceof ReadSet.Uncacheable;
      reads = new ReadSet.Uncacheable(mayBeOfLookup ? Reason.TYPE_LOOKUP : Reason.UNTRACKED_SQL);
    }
    sequence = report.sequence();
    return new Report(report.era(), report.pin(), report.scope(), reads);
  }

  /** Only the query that asks gets a report, so none can have been overwritten. */
  @Override
  public @Nullable Report takeLiveReport() {
    ReadReport report = takeNewReport();
    if (report == null) {
      return null;
    }
    sequence = report.sequence();
    return new Report(report.era(), report.pin(), report.scope(), report.reads());
  }

  @Override
  public @Nullable Uncommitted uncommitted() {
    String open = pgjdbc.getParameterStatus(OPEN);
    if ((open == null || open.isEmpty()) && askForWrites()) {
      open = pgjdbc.getParameterStatus(OPEN);
    }
    if (open != lastOpen) {
      lastOpen = open;
      uncommitted = open == null || open.isEmpty() ? null : readUncommitted(open);
    }
    return uncommitted;
  }

  /**
   * A backend tells of its transactions' writes only once it has been asked to, and behind a pooler
   * any transaction may be on one that has not. Returns whether it has asked.
   */
  private boolean askForWrites() {
    // SHOW takes no snapshot, but fails where there is no extension to have sent a scope.
    if (hasAskedForWrites || !connection.isOpen() || knownScope() == 0) {
      return false;
    }
    hasAskedForWrites = true;
    try {
      connection
          .withoutSavepoint(
              () ->
                  connection.withoutResultLimit(() -> connection.queryWithoutBegin(ASK_FOR_WRITES)))
          .close();
      return true;
    } catch (SQLException e) {
      connection.onHiddenError(e);
      return false;
    }
  }

  @Override
  public void onTransactionEnd() {
    hasAskedForWrites = false;
  }

  private Uncommitted readUncommitted(String open) {
    int space = open.indexOf(' ');
    long[] written = new long[2 * HexFormat.fromHexDigits(open, space + 1, open.length())];
    Arrays.fill(written, -1L);
    for (int i = 0; i < written.length / 2; i++) {
      String oid = requireNonNull(pgjdbc.getParameterStatus(WROTE + Integer.toHexString(i)));
      written[2 * i] = TagLayout.ofTable(HexFormat.fromHexDigitsToLong(oid));
    }
    return new Uncommitted(HexFormat.fromHexDigitsToLong(open, 0, space), written);
  }

  private @Nullable ReadReport takeNewReport() {
    String report = Pieces.OF_REPORT.first(pgjdbc);
    if (report == null || report == lastReport) {
      return null;
    }
    lastReport = report;
    return ReadReport.last(pgjdbc);
  }

  @Override
  public @Nullable Token takeCommitToken() {
    String token = pgjdbc.getParameterStatus(TOKEN);
    if (token == null || token == lastToken) {
      return null;
    }
    lastToken = token;
    int space = token.indexOf(' ');
    return new Token(
        HexFormat.fromHexDigitsToLong(token, 0, space),
        HexFormat.fromHexDigitsToLong(token, space + 1, token.lastIndexOf(' ')));
  }

  @Override
  public @Nullable Changes changesThrough(Token commit) {
    String news = Pieces.OF_NEWS.last(pgjdbc);
    return news == null ? null : Replies.ofNews(news, commit);
  }

  @Override
  public boolean evict(long[] changes) throws SQLException {
    return evict(connection.pooled(), changes);
  }

  /** The extension takes none on a standby, or from a role that lacks the grant. */
  static boolean evict(Connection connection, long[] changes) throws SQLException {
    ByteBuffer words = ByteBuffer.allocate(Long.BYTES * changes.length);
    words.asLongBuffer().put(changes);
    try (PreparedStatement statement = connection.prepareStatement("SELECT txcache.evict(?)")) {
      statement.setBytes(1, words.array());
      try (ResultSet row = statement.executeQuery()) {
        return row.next() && row.getBoolean(1);
      }
    }
  }
}
