package dev.txcache.internal.source.triggers;

import dev.txcache.internal.pgjdbc.PostgresConnection;
import dev.txcache.internal.reason.Explanation;
import dev.txcache.internal.reason.Reason;
import dev.txcache.internal.session.JdbcSource;
import dev.txcache.internal.session.SourceLink;
import dev.txcache.internal.session.SqlAction;
import dev.txcache.internal.session.SqlSummary;
import dev.txcache.internal.source.ReadSet;
import dev.txcache.internal.source.Token;
import dev.txcache.internal.source.triggers.analysis.Analysis;
import dev.txcache.internal.source.triggers.analysis.Literals;
import dev.txcache.internal.statement.BoundStatement;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.List;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;
import org.postgresql.core.BaseConnection;
import org.postgresql.jdbc.AutoSave;
import org.postgresql.util.PSQLException;

/**
 * The trigger source's side of one connection. Not thread-safe.
 *
 * <p>It enters a pin by importing the feed's snapshot, which only a transaction that has yet to
 * read can do. So any other is rolled back and begun again, if that loses nothing. Failing that it
 * stays as it is, and each query is checked against the pin afterwards. A report is made of the
 * query's analysis and of what its {@link Trailer} answers.
 */
final class TriggerConnection implements SourceLink {
  static final String EVICT = "SELECT txcache.log_evictions(?)";

  /**
   * Says that there are pins, where asking for the scope would keep the transaction from entering
   * one.
   */
  private static final long SOME_SCOPE = -1;

  private final TriggerSource source;
  private final PostgresConnection connection;
  private final SessionState state;
  private final Reporter reporter;
  private final BooleanSupplier hasOpenCursor;

  private final TransactionNotes notes;

  /** The pin that the server's transaction is in, or was in when a failed statement ended it. */
  private Holders.@Nullable Export pin;

  /** The pin that its queries are checked against instead, if it could not import one. */
  private @Nullable Request checkedPin;

  /**
   * Whether the imported pin lets the next statement write, so that no function can catch the
   * refusal.
   */
  private boolean isPinWritable;

  // The statement that is about to run or has just run, and its analysis.
  private @Nullable BoundStatement statement;
  private AnalysedQuery query = AnalysedQuery.NONE;
  private boolean hasFailedInPin;
  private boolean isChecked;
  private @Nullable Report report;
  private @Nullable Report liveReport;

  TriggerConnection(
      TriggerSource source,
      PostgresConnection connection,
      SessionState state,
      JdbcSource.Loan loan) {
    this.source = source;
    this.connection = connection;
    this.state = state;
    this.reporter = new Reporter(source, state, loan.pollsNow());
    this.hasOpenCursor = loan.hasOpenCursor();
    this.notes = new TransactionNotes(state);
    if (!connection.isIdle()) {
      onUnseenSql();
    }
  }

  @Override
  public boolean can(Capability capability) {
    return switch (capability) {
      case ENTER_WITH_STATEMENT ->
          connection.canJoinStatements()
              && connection.pgjdbc().getAutosave() == AutoSave.NEVER
              && notes.setUp.isEmpty()
              && isInert();
      case ENTER_AT_ANY_TIME -> false;
      case ANNOUNCE_COMMITS, PREFER_LIVE_QUERIES -> true;
    };
  }

  // Scopes.

  @Override
  public long knownScope() {
    return reporter.scopeOf(state.betweenTransactions());
  }

  @Override
  public long askScope() throws SQLException {
    if (connection.isReplica() || source.knowledge() == null) {
      return 0;
    } else if (connection.isIdle()) {
      if (state.last() != null && reporter.scopeOf(state.last()) == 0) {
        // Behind a pooler, a connection outlasts its server.
        state.onPossibleChange();
      }
      return reporter.scopeOf(state.ask());
    }
    return state.last() == null ? SOME_SCOPE : reporter.scopeOf(state.last());
  }

  @Override
  public long beforeReturn() {
    return reporter.scopeOf(state.beforeReturn());
  }

  // Pins.

  @Override
  public void expect(BoundStatement next) {
    SessionState.Known known = state.last();
    statement = next;
    if (SqlSummary.of(next.sql()).kind() != SqlSummary.Kind.QUERY) {
      query = AnalysedQuery.NO_QUERY;
    } else {
      query = known == null ? AnalysedQuery.NONE : source.analyses.of(next, known.settings());
    }
  }

  @Override
  public Reply enter(Request request) throws SQLException {
    boolean wasIdle = connection.isIdle();
    Holders.Export inForce = wasIdle ? null : pin;
    Holders.Export export =
        inForce != null && inForce.era() == request.era() && inForce.pin() == request.pin()
            ? inForce
            : source.find(request);
    if (export != null && export.equals(inForce)) {
      return entered(export, state.ask());
    } else if (!wasIdle && inForce == null && checkedPin == null && !request.isUntouched()) {
      return new Refused("the transaction has a snapshot of its own");
    } else if (!wasIdle && (notes.hasOtherState() || hasOpenCursor.getAsBoolean())) {
      return inForce == null
          ? checkAgainst(request)
          : new Refused("it has a cursor, a savepoint or a lock in another");
    } else if (export == null) {
      return source.askForPoll();
    }
    BoundStatement next = statement;
    isPinWritable =
        wasIdle
            && next != null
            && mayHideWrite(next)
            && (connection.pgjdbc().getAutoCommit() || !connection.pgjdbc().isReadOnly());
    pin = null;
    checkedPin = null;
    SessionState.Known known =
        PinEntry.enter(connection, export, !isPinWritable, notes.setUp, state);
    if (known == null) {
      source.forget(export);
      return new NeedsPoll();
    }
    pin = export;
    return entered(export, known);
  }

  private Reply checkAgainst(Request request) throws SQLException {
    if (checkedPin == null
        && (mayWrite() || connection.askIsolation() > Connection.TRANSACTION_READ_COMMITTED)) {
      return new Refused(
          "its transaction has run SQL that cannot be run again, and is not a read-only one at READ COMMITTED");
    } else if (request.pin() == 0) {
      return source.askForPoll();
    }
    checkedPin = request;
    return new Entered(request.era(), request.pin(), reporter.scopeOf(state.ask()), null);
  }

  private boolean mayHideWrite(BoundStatement next) {
    return next.isRepeatable()
        && !isInert()
        && !SqlSummary.onlyWritesRows(next.sql())
        && SqlSummary.mayCallStatefulFunction(next.sql());
  }

  private boolean analysisHolds() {
    return query.heldSince(source.knowledge()) >= 0;
  }

  private boolean isInert() {
    return query.analysis.isInert() && analysisHolds();
  }

  private Reply entered(Holders.Export export, SessionState.Known known) {
    return new Entered(export.era(), export.pin(), reporter.scopeOf(known), null);
  }

  @Override
  public Reply enterAndRun(Request request, Joinable joined) throws SQLException {
    Holders.Export export = source.find(request);
    if (export == null) {
      return source.askForPoll();
    }
    boolean isAlone = connection.pgjdbc().getAutoCommit();
    pin = export;
    isPinWritable = false;
    Trailer.Answer answer;
    try {
      answer =
          reporter.trailerAt(query, export).importAndRunAfter(joined, source.id, export, isAlone);
      if (!answer.snapshot().equals(export.snapshot())) {
        throw new SQLException("Another snapshot has taken the name of this one.", "22023");
      }
    } catch (SQLException e) {
      if (PinEntry.isOfImport(e) || !(e instanceof PSQLException)) {
        source.forget(export);
      }
      onFailureAt(export, e);
      throw e;
    }
    report = reporter.inPin(query, export, answer);
    return new Entered(export.era(), export.pin(), report.scope(), null);
  }

  /** Any error may be of the envelope, and running the statement without one shows whose it is. */
  @Override
  public boolean isRefusal(SQLException error) {
    String sqlState = String.valueOf(error.getSQLState());
    return sqlState.startsWith("42") || sqlState.equals("22023") || sqlState.equals("55000");
  }

  @Override
  public <T> @Nullable T runInPin(
      BoundStatement bound, @Nullable Joinable joined, SqlAction<T> plain) throws SQLException {
    Holders.Export export = pin;
    Request checked = checkedPin;
    if (checked != null) {
      return runChecked(checked, bound, joined, plain);
    } else if (export == null) {
      return plain.run();
    }
    T result = null;
    Trailer.Answer answer;
    try {
      if (joined == null) {
        result = plain.run();
        answer = query.trailer(Trailer.Place.PIN_WITHOUT_ANALYSIS).runAlone(connection, bound);
      } else {
        answer = reporter.trailerAt(query, export).runInPinAfter(joined, source.id);
      }
    } catch (SQLException e) {
      onFailureAt(export, e);
      throw isPinWritable && "40001".equals(e.getSQLState()) ? refusalOfWrite() : e;
    }
    if (isPinWritable && !answer.isPlain()) {
      hasFailedInPin = true;
      throw refusalOfWrite();
    } else if (isPinWritable && !connection.pgjdbc().getAutoCommit()) {
      connection.withoutSavepoint(
          () -> {
            connection.pgjdbc().execSQLUpdate("SET TRANSACTION READ ONLY");
            return true;
          });
    }
    isPinWritable = false;
    report = reporter.inPin(query, export, answer);
    return result;
  }

  private <T> @Nullable T runChecked(
      Request checked, BoundStatement bound, @Nullable Joinable joined, SqlAction<T> plain)
      throws SQLException {
    // Without its tags, nothing would show that the query has seen too much.
    if (SqlSummary.of(bound.sql()).kind() == SqlSummary.Kind.QUERY) {
      source.analyses.await(bound, state.ask().settings());
    }
    T result = runLive(bound, joined, plain);
    Report asIfPinned = reporter.asIfAt(checked, takeLiveReport(), readsNoRows());
    report = asIfPinned;
    isChecked = asIfPinned.reads() instanceof ReadSet.Tagged;
    return result;
  }

  /** Definitions count, since a function's body or an enum's labels are as of some snapshot too. */
  private boolean readsNoRows() {
    Analysis analysis = query.analysis;
    return analysisHolds()
        && analysis.isComplete()
        && !analysis.needsPoll()
        && analysis.relations().isEmpty()
        && analysis.enums().isEmpty();
  }

  @Override
  public Reach reach() {
    return readsNoRows()
        ? Reach.NO_ROWS
        : checkedPin == null || isChecked ? Reach.PIN : Reach.PAST_PIN;
  }

  private static SQLException refusalOfWrite() {
    return new SQLException("cannot write in a read-only transaction", "25006");
  }

  private void onFailureAt(Holders.Export export, SQLException error) {
    hasFailedInPin = true;
    report = reporter.ofFailure(query, export, error);
  }

  @Override
  public void beforeStatement() {
    report = null;
  }

  @Override
  public @Nullable Report takeReport() {
    Report taken = report;
    report = null;
    return taken;
  }

  // Live queries.

  @Override
  public <T> @Nullable T runLive(
      BoundStatement bound, @Nullable Joinable joined, SqlAction<T> plain) throws SQLException {
    Knowledge feed = source.knowledge();
    if (feed == null || connection.isReplica() || connection.hasFailed()) {
      return plain.run();
    }
    boolean wasIdle = connection.isIdle();
    state.ask();
    expect(bound);
    Explanation obstacle = !analysisHolds() ? query.whyUnknown() : query.analysis.obstacle();
    if (obstacle != null || joined == null) {
      liveReport = reporter.uncacheable(feed.era(), obstacle == null ? Reason.UNJOINED : obstacle);
      return plain.run();
    }
    boolean isAlone = wasIdle && connection.pgjdbc().getAutoCommit();
    Trailer trailer =
        query.trailer(isAlone ? Trailer.Place.LIVE : Trailer.Place.LIVE_IN_TRANSACTION);

    Trailer.Answer answer;
    try {
      answer = trailer.runLiveAfter(joined);
    } catch (SQLException e) {
      if (isAlone && (isRefusal(e) || PostgresConnection.isOfStaleStatement(e))) {
        return plain.run();
      }
      throw e;
    }
    if (wasIdle || answer.isPlain()) {
      liveReport = reporter.live(feed.era(), answer);
    }
    return null;
  }

  @Override
  public @Nullable Report takeLiveReport() {
    Report taken = liveReport;
    liveReport = null;
    return taken;
  }

  @Override
  public @Nullable Uncommitted uncommitted() {
    try {
      long[] written =
          pin != null || notes.hasLostWrites() || !connection.isOpen() ? null : state.askWritten();
      return written == null ? null : new Uncommitted(reporter.scopeOf(state.last()), written);
    } catch (SQLException e) {
      connection.onHiddenError(e);
      return null;
    }
  }

  // What the application does.

  @Override
  @SuppressWarnings("ReferenceEquality")
  public void onSql(BoundStatement ran, SqlSummary summary, boolean succeeded) {
    boolean wasUndone = !succeeded && hasFailedInPin && connection.isIdle();
    if (!notes.noteSetUp(ran, summary) && !wasUndone) {
      if (ran != statement) {
        expect(ran);
      }
      if (!isInert()) {
        boolean isUnknownQuery = summary.kind() == SqlSummary.Kind.QUERY && !analysisHolds();
        notes.onEffects(ran, isUnknownQuery && SqlSummary.looksPlain(ran.sql()), mayWrite());
      }
    }
    notes.afterSql(summary);
    statement = null;
    hasFailedInPin = false;
    isChecked = false;
    query = AnalysedQuery.NONE;
  }

  private boolean mayWrite() {
    BaseConnection pgjdbc = connection.pgjdbc();
    try {
      return pin == null && (pgjdbc.getAutoCommit() || !pgjdbc.hintReadOnly());
    } catch (SQLException closed) {
      return true;
    }
  }

  @Override
  public void onUnseenSql() {
    notes.onState(true);
    if (mayWrite()) {
      notes.onPossibleWrite();
    }
  }

  @Override
  public void onSavepoint(boolean isRolledBackTo) {
    notes.onState(isRolledBackTo);
  }

  @Override
  public void onSchemaSet(@Nullable String schema) {
    String sql =
        "SET SESSION search_path TO " + (schema == null ? "DEFAULT" : Literals.quote(schema));
    notes.noteSetUp(new BoundStatement(sql, false, List.of(), null), SqlSummary.of(sql));
  }

  @Override
  public void onRolledBack() {
    notes.onRolledBack();
  }

  @Override
  public void onTransactionEnd() {
    notes.onEnd();
    pin = null;
    checkedPin = null;
    isPinWritable = false;
  }

  /** No commit is announced, so any transaction that may have written counts. */
  @Override
  public @Nullable Token takeCommitToken() {
    if (!notes.takeCommit(connection.isIdle())) {
      return null;
    }
    Knowledge feed = source.knowledge();
    return feed == null ? Token.UNKNOWN : Token.ofPresent(feed.era());
  }

  @Override
  public boolean evict(long[] changes) throws SQLException {
    try (PreparedStatement evict = connection.pooled().prepareStatement(EVICT)) {
      evict.setObject(1, changes);
      try (ResultSet row = evict.executeQuery()) {
        notes.onPossibleWrite();
        return row.next() && row.getBoolean(1);
      }
    }
  }
}
