package dev.txcache.failover.internal.site;

import static dev.txcache.failover.internal.site.SiteConnection.quote;

import dev.txcache.failover.internal.protocol.Gid;
import dev.txcache.failover.internal.protocol.SiteState;
import dev.txcache.failover.internal.protocol.Strategy;
import dev.txcache.internal.statement.BoundStatement;
import dev.txcache.internal.statement.Prefix;
import dev.txcache.internal.statement.PrefixedStatement;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import org.postgresql.PGConnection;
import org.postgresql.util.PSQLException;
import org.postgresql.util.ServerErrorMessage;

/**
 * One instance's transaction at one site. It begins, by {@code mip.begin()}, with the work's first
 * statement there, and ends with a {@link #vote} or a rollback. The work may use it from any
 * thread, one at a time; everything after {@link #endWork} runs on the coordinator's.
 */
public final class Branch {
  private record BeginCall(String request, boolean isLastSite) implements Prefix {
    @Override
    public String sql() {
      return "SELECT mip.begin(?, ?)";
    }

    @Override
    public void bind(PreparedStatement statement) throws SQLException {
      statement.setString(1, request);
      statement.setBoolean(2, isLastSite);
    }

    @Override
    public String literalSql() {
      return "SELECT mip.begin(" + quote(request) + ", " + isLastSite + ")";
    }
  }

  private interface Execution {
    void run() throws SQLException;
  }

  /** A site's answer to a vote: the instance's number, and all instances prepared there. */
  public record VoteResult(int number, SiteState state) {}

  private static final Map<Integer, String> ISOLATION_LEVELS =
      Map.of(
          Connection.TRANSACTION_READ_UNCOMMITTED,
          "READ UNCOMMITTED",
          Connection.TRANSACTION_READ_COMMITTED,
          "READ COMMITTED",
          Connection.TRANSACTION_REPEATABLE_READ,
          "REPEATABLE READ",
          Connection.TRANSACTION_SERIALIZABLE,
          "SERIALIZABLE");

  private final RequestConnections connections;
  private final SiteConnection siteConnection;
  private final Gid gid;
  private final BeginCall beginCall;
  private final Connection connection;
  private final Connection workConnection;
  private final TransactionGuard guard;
  private final List<Branch> all;
  private final boolean beginsTogether;
  private boolean hasBegun;
  private boolean isUsed;
  private volatile boolean isWorking = true;
  private boolean mayHaveVoted;

  private volatile @Nullable SQLException refusal;

  private Branch(
      RequestConnections connections,
      SiteConnection siteConnection,
      String token,
      List<Branch> all,
      boolean beginsTogether)
      throws SQLException {
    this.connections = connections;
    this.siteConnection = siteConnection;
    this.gid = connections.gid(token, siteConnection);
    boolean isLastSite = connections.sites().indexOf(gid.site()) == connections.sites().size() - 1;
    this.beginCall = new BeginCall(gid.request(), isLastSite);
    this.all = all;
    this.beginsTogether = beginsTogether;
    this.connection = siteConnection.forWork();
    this.guard = siteConnection.installGuard();
    this.workConnection = EnlistedConnection.of(this, connection);
  }

  /**
   * Returns an instance's branches, in the order of their sites.
   *
   * @param beginsTogether whether the first statement begins all of them, in that order
   */
  public static List<Branch> open(
      RequestConnections connections, String token, boolean beginsTogether) throws SQLException {
    List<Branch> all = new ArrayList<>();
    for (SiteConnection siteConnection : connections.all()) {
      all.add(new Branch(connections, siteConnection, token, all, beginsTogether));
    }
    all.forEach(Branch::guardWork);
    return all;
  }

  private void guardWork() {
    guard.setWorkRefusal(this::refuseEnd);
  }

  public Connection workConnection() {
    return workConnection;
  }

  /**
   * Returns the error that keeps the instance from committing even if the work has caught it, or
   * null. Either the site has refused to begin, or the work has tried to end the transaction.
   */
  public @Nullable SQLException refusal() {
    return refusal;
  }

  /** Returns the prepared instance that the site has named as the winner, or else null. */
  public @Nullable Gid preparedWinner() {
    ServerErrorMessage message =
        refusal instanceof PSQLException error && SqlStates.DECIDED.equals(error.getSQLState())
            ? error.getServerErrorMessage()
            : null;
    return message == null || message.getDetail() == null ? null : Gid.parse(message.getDetail());
  }

  /** Returns whether a vote was sent, and is not known to have failed. */
  public boolean mayHaveVoted() {
    return mayHaveVoted;
  }

  /** Returns whether {@code mip.begin()} is yet to be sent, and can go with the next statement. */
  boolean canPrefixBegin() {
    return isWorking && !hasBegun && !beginsTogether;
  }

  boolean isWorking() {
    return isWorking;
  }

  void checkIsWorking() throws SQLException {
    if (!isWorking) {
      throw closedError();
    }
  }

  static SQLException closedError() {
    return new SQLException("This connection was closed when its instance ended.", "08003");
  }

  static SQLException endRefusedError() {
    return new SQLException(
        "The coordinator ends this transaction. Return to commit, or throw to roll back.", "2D000");
  }

  /** Records the refusal, so that work which ignores it cannot commit what it meant to undo. */
  SQLException refuseEnd() {
    SQLException error = endRefusedError();
    refusal = refusal == null ? error : refusal;
    return error;
  }

  /** Throws if the instance has been refused at any site. */
  public void checkNotRefused() throws SQLException {
    for (Branch branch : all) {
      SQLException cause = branch.refusal;
      if (cause != null) {
        throw new SQLException(cause.getMessage(), cause.getSQLState(), cause);
      }
    }
  }

  public void endWork() {
    isWorking = false;
    guard.setWorkRefusal(null);
  }

  /** Begins the branch if need be. It must be called before the work sends anything. */
  void beforeUse() throws SQLException {
    checkIsWorking();
    for (Branch branch : beginsTogether ? all : List.of(this)) {
      branch.begin();
    }
    isUsed = true;
  }

  /**
   * Sets the level of this transaction alone. JDBC would set the session's, which behind a pooler
   * is not the one that the transaction gets. A branch that was begun only with the others is
   * rolled back first.
   */
  void setIsolation(int level) throws SQLException {
    String name = ISOLATION_LEVELS.get(level);
    if (name == null) {
      throw new SQLException("There is no transaction isolation level " + level + ".", "0A000");
    } else if (isUsed) {
      throw new SQLException(
          "The isolation level cannot change in the middle of a transaction.", "25001");
    } else if (hasBegun) {
      hasBegun = false;
      guard.setWorkRefusal(null);
      try {
        connection.rollback();
      } finally {
        guardWork();
      }
    }
    try (Statement statement = connection.createStatement()) {
      statement.execute("SET TRANSACTION ISOLATION LEVEL " + name);
    }
  }

  public void begin() throws SQLException {
    if (!hasBegun) {
      try (PreparedStatement begin = connection.prepareStatement(beginCall.sql())) {
        beginCall.bind(begin);
        sendBegin(begin::execute);
      }
    }
  }

  PrefixedStatement prefixWithBegin(BoundStatement first) throws SQLException {
    return new PrefixedStatement(connection, beginCall, first);
  }

  /** Begins the branch by running a statement from {@link #prefixWithBegin}. */
  void beginWith(PrefixedStatement statement) throws SQLException {
    isUsed = true;
    sendBegin(() -> statement.execute(ResultSet::next));
  }

  private void sendBegin(Execution execution) throws SQLException {
    // An instance that cannot commit must not keep another one out of a site.
    checkNotRefused();
    try {
      execution.run();
      hasBegun = true;
    } catch (SQLException e) {
      refusal = refusal == null && SqlStates.of(e).startsWith("MP") ? e : refusal;
      throw e;
    }
  }

  /**
   * Stores the result and prepares the transaction, in one round trip. At a single stock site it
   * commits instead.
   *
   * @param number the instance's number, or 0 at the first site, which assigns it
   */
  public VoteResult vote(int number, String fingerprint, String result) throws SQLException {
    Connection open = siteConnection.forCommitOrRollback();
    mayHaveVoted = true;
    try {
      sendVote(open, number, fingerprint, result);
    } catch (SQLException e) {
      // A cancel or a time-out can be reported after the transaction has prepared.
      mayHaveVoted = !SqlStates.provesNoVote(e.getSQLState());
      throw e;
    }
    return gid.strategy() == Strategy.SIBLINGS
        ? readVoteResult(open)
        : new VoteResult(1, new SiteState(null, List.of(gid.token()), false));
  }

  private void sendVote(Connection open, int number, String fingerprint, String result)
      throws SQLException {
    if (gid.strategy() == Strategy.STOCK && !connections.commitsInOnePhase()) {
      // The SQL differs each time, so preparing it would only push others out of pgjdbc's cache.
      try (Statement vote = open.createStatement()) {
        String name = quote(gid.text());
        vote.setEscapeProcessing(false);
        vote.execute(
            "SELECT mip.vote(%s, 0, %s, %s);PREPARE TRANSACTION %s"
                .formatted(name, quote(fingerprint), quote(result), name));
      }
      return;
    }
    try (PreparedStatement vote =
        open.prepareStatement(
            connections.commitsInOnePhase()
                ? "SELECT mip.vote(?, ?, ?, ?);COMMIT"
                : "SELECT mip.vote(?, ?, ?, ?);PREPARE TRANSACTION 'mip'")) {
      vote.setString(1, gid.text());
      vote.setInt(2, number);
      vote.setString(3, fingerprint);
      vote.setString(4, result);
      vote.execute();
    }
  }

  private VoteResult readVoteResult(Connection open) throws SQLException {
    String report = open.unwrap(PGConnection.class).getParameterStatus("mip.prepared");
    if (report == null || !report.endsWith(" " + gid.token())) {
      throw siteConnection
          .site()
          .notReady(
              "sent no report with its PREPARE. Connect through a proxy that passes on parameter status messages.");
    }
    List<String> words = List.of(report.split(" ", -1));
    List<String> prepared = words.subList(1, words.size());
    for (String token : prepared.subList(0, prepared.size() - 1)) {
      connections.checkSameDatabases(connections.gid(token, siteConnection), siteConnection);
    }
    return new VoteResult(Integer.parseInt(words.get(0)), new SiteState(null, prepared, true));
  }
}
