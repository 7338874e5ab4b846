package dev.txcache.failover.internal.site;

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
import org.jspecify.annotations.Nullable;
import org.postgresql.PGConnection;

/** One instance's transaction at one site. It begins with the first statement of the work. */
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
      return "SELECT mip.begin(" + SiteConnection.literal(request) + ", " + isLastSite + ")";
    }
  }

  private interface Execution {
    void run() throws SQLException;
  }

  /** What a site reports as an instance prepares: its number, and all who are prepared there. */
  public record VoteResult(int number, SiteState view) {}

  private final RequestConnections family;
  private final SiteConnection link;
  private final Gid gid;
  private final BeginCall beginCall;
  private final Connection connection;
  private final Connection enlisted;
  private final TransactionGuard guard;
  private final List<Branch> all;
  private final boolean beginsWithAll;
  private boolean hasBegun;
  private boolean isUsed;
  private volatile boolean isWorking = true;
  private boolean mayHaveVoted;
  private boolean isOver;
  private volatile @Nullable SQLException refusal;

  private Branch(
      RequestConnections family,
      SiteConnection link,
      String token,
      List<Branch> all,
      boolean beginsWithAll)
      throws SQLException {
    this.family = family;
    this.link = link;
    this.gid = family.gid(token, link);
    this.beginCall =
        new BeginCall(gid.request(), link.equals(family.links().get(family.links().size() - 1)));
    this.all = all;
    this.beginsWithAll = beginsWithAll;
    this.connection = link.forWork();
    this.guard = link.guard();
    this.enlisted = EnlistedConnection.of(this, link, connection);
  }

  /**
   * Returns an instance's branches, in the order of their sites.
   *
   * @param beginTogether whether the first statement begins all of them, in that order
   */
  public static List<Branch> open(RequestConnections family, String token, boolean beginTogether)
      throws SQLException {
    List<Branch> all = new ArrayList<>();
    for (SiteConnection link : family.links()) {
      all.add(new Branch(family, link, token, all, beginTogether));
    }
    all.forEach(Branch::guardWork);
    return all;
  }

  private void guardWork() {
    guard.setWork(this::refuseEnd);
  }

  /** Returns the connection that the work gets. */
  public Connection enlisted() {
    return enlisted;
  }

  /**
   * Returns why the instance cannot commit, whatever the work has made of that: the site would not
   * let it begin, or the work has tried to end its transaction.
   */
  public @Nullable SQLException refusal() {
    return refusal;
  }

  /** Returns whether the site has it prepared or committed, or may come to. */
  public boolean mayHaveVoted() {
    return mayHaveVoted;
  }

  /** Returns whether the next statement may begin the instance by itself. */
  boolean canPrefixBegin() {
    return isWorking && !hasBegun && !beginsWithAll;
  }

  boolean isWorking() {
    return isWorking;
  }

  void checkWorking() throws SQLException {
    if (!isWorking) {
      throw closed();
    }
  }

  static SQLException closed() {
    return new SQLException("This connection was closed when its instance ended.", "08003");
  }

  static SQLException notTheWorksToEnd() {
    return new SQLException(
        "The coordinator ends this transaction. Return to commit, or throw to roll back.", "2D000");
  }

  /** Work that ignored the error would commit what it had meant to roll back. */
  SQLException refuseEnd() {
    SQLException error = notTheWorksToEnd();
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
    guard.setWork(null);
  }

  /** Comes before anything that the work sends. */
  void use() throws SQLException {
    checkWorking();
    for (Branch branch : beginsWithAll ? all : List.of(this)) {
      branch.begin();
    }
    isUsed = true;
  }

  /** Ends a transaction that has begun only with the others, so that its isolation can be set. */
  void restartIfUnused() throws SQLException {
    if (hasBegun && !isUsed) {
      hasBegun = false;
      guard.setWork(null);
      try {
        connection.rollback();
      } finally {
        guardWork();
      }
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
    // One that cannot commit must not keep another from a site.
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
   * Records the result and prepares, or commits if there is no need to, in one round trip.
   *
   * @param number the instance's, or 0 at the first site, which assigns it
   */
  public VoteResult vote(int number, String fingerprint, String result) throws SQLException {
    Connection open = link.forEnding();
    mayHaveVoted = true;
    try {
      send(open, number, fingerprint, result);
    } catch (SQLException e) {
      mayHaveVoted =
          e.getSQLState() == null || SqlStates.isLostLink(e.getSQLState()) || open.isClosed();
      throw e;
    }
    isOver = true;
    return gid.strategy() == Strategy.SIBLINGS
        ? readReport(open)
        : new VoteResult(1, new SiteState(null, List.of(gid.token()), false));
  }

  private void send(Connection open, int number, String fingerprint, String result)
      throws SQLException {
    if (gid.strategy() == Strategy.STOCK && !family.commitsInOnePhase()) {
      // Its text is new each time, and would only push others out of the driver's cache.
      try (Statement vote = open.createStatement()) {
        String name = SiteConnection.literal(gid.text());
        vote.setEscapeProcessing(false);
        vote.execute(
            "SELECT mip.vote("
                + name
                + ", 0, "
                + SiteConnection.literal(fingerprint)
                + ", "
                + SiteConnection.literal(result)
                + ");PREPARE TRANSACTION "
                + name);
      }
      return;
    }
    try (PreparedStatement vote =
        open.prepareStatement(
            family.commitsInOnePhase()
                ? "SELECT mip.vote(?, ?, ?, ?);COMMIT"
                : "SELECT mip.vote(?, ?, ?, ?);PREPARE TRANSACTION 'mip'")) {
      vote.setString(1, gid.text());
      vote.setInt(2, number);
      vote.setString(3, fingerprint);
      vote.setString(4, result);
      vote.execute();
    }
  }

  private VoteResult readReport(Connection open) throws SQLException {
    String report = open.unwrap(PGConnection.class).getParameterStatus("mip.prepared");
    if (report == null || !report.endsWith(" " + gid.token())) {
      throw link.site()
          .notReady(
              "sent no report with its PREPARE. Connect through a proxy that passes on parameter status messages.");
    }
    List<String> words = List.of(report.split(" ", -1));
    List<String> prepared = words.subList(1, words.size());
    for (String token : prepared) {
      family.checkOwn(family.gid(token, link), link);
    }
    return new VoteResult(Integer.parseInt(words.get(0)), new SiteState(null, prepared, true));
  }

  /** Ends the transaction, unless it has voted. */
  public void rollBackIfOpen() {
    if (!isOver) {
      isOver = true;
      try {
        link.forEnding().rollback();
      } catch (SQLException e) {
        link.drop();
      }
    }
  }
}
