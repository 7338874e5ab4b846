package dev.txcache.harness.bookstore;

import java.math.BigDecimal;
import java.util.Locale;
import org.springframework.cache.annotation.Cacheable;
import org.springframework.jdbc.core.simple.JdbcClient;
import org.springframework.stereotype.Service;

/** Knows who is who. As TPC-W prescribes, a password is its user name in lower case. */
@Service
public class Customers {
  private static final String SYLLABLES = "BAOGALRIRESEATULINNG";

  public record Known(String name, String userName) {
    static final Known STRANGER = new Known("", "");
  }

  public record Login(String userName, String password) {
    public static Login of(int customer) {
      String name = syllables(customer, 0);
      return new Login(name, name.toLowerCase(Locale.ROOT));
    }
  }

  public record Newcomer(
      String firstName, String lastName, String phone, String email, Address address) {}

  private final JdbcClient jdbc;

  Customers(JdbcClient jdbc) {
    this.jdbc = jdbc;
  }

  /** The specification's DigSyl: a syllable for each digit, padded with zeros to a width. */
  public static String syllables(int number, int width) {
    String digits = Integer.toString(number);
    StringBuilder word = new StringBuilder("BA".repeat(Math.max(0, width - digits.length())));
    digits
        .chars()
        .forEach(digit -> word.append(SYLLABLES, 2 * (digit - '0'), 2 * (digit - '0') + 2));
    return word.toString();
  }

  @Cacheable(value = "customers", sync = true)
  public Known known(int customer) {
    return jdbc.sql("SELECT c_fname || ' ' || c_lname, c_uname FROM customer WHERE c_id = ?")
        .param(customer)
        .query((row, number) -> new Known(row.getString(1), row.getString(2)))
        .single();
  }

  public int authenticate(Login login) {
    return match("SELECT c_id FROM customer WHERE c_uname = ? AND c_passwd = ?", login);
  }

  public int logIn(Login login) {
    return match(
        """
        UPDATE customer SET c_login = now(), c_expiration = now() + interval '2 hours'
        WHERE c_uname = ? AND c_passwd = ? RETURNING c_id
        """,
        login);
  }

  private int match(String sql, Login login) {
    return jdbc.sql(sql)
        .params(
            Refusal.unlessFits("user name", login.userName, 20),
            Refusal.unlessFits("password", login.password, 20))
        .query(Integer.class)
        .optional()
        .orElseThrow(() -> new Refusal("The user name or the password is wrong."));
  }

  public int register(Newcomer newcomer) {
    int address = newcomer.address.findOrInsert(jdbc);
    int id = jdbc.sql("SELECT nextval('customer_c_id_seq')").query(Integer.class).single();
    Login login = Login.of(id);
    jdbc.sql(
            """
            INSERT INTO customer VALUES (?, ?, ?, ?, ?, ?, ?, ?, current_date, current_date, now(),
                                         now() + interval '2 hours', ?, 0, 0, NULL, '')
            """)
        .params(
            id,
            login.userName,
            login.password,
            Refusal.unlessFits("first name", newcomer.firstName, 15),
            Refusal.unlessFits("last name", newcomer.lastName, 15),
            address,
            Refusal.unlessFits("phone number", newcomer.phone, 16),
            Refusal.unlessFits("e-mail address", newcomer.email, 50),
            BigDecimal.valueOf(id % 51, 2))
        .update();
    return id;
  }
}
