package dev.txcache.harness.bookstore;

import org.springframework.jdbc.core.simple.JdbcClient;

/** Where a customer lives, or where an order goes. */
public record Address(
    String street1, String street2, String city, String state, String zip, String country) {
  /** Returns its id, having stored it if it is new. */
  int findOrInsert(JdbcClient jdbc) {
    return jdbc.sql(
            """
            WITH given AS (SELECT ?::text street1, ?::text street2, ?::text city, ?::text state, ?::text zip, co_id
                           FROM country WHERE co_name = ?),
            found AS (SELECT addr_id FROM address, given
                      WHERE (addr_street1, addr_street2, addr_city, addr_state, addr_zip, addr_co_id)
                            = (street1, street2, city, state, zip, co_id) LIMIT 1),
            added AS (INSERT INTO address (addr_street1, addr_street2, addr_city, addr_state, addr_zip, addr_co_id)
                      SELECT * FROM given WHERE NOT EXISTS (TABLE found) RETURNING addr_id)
            TABLE found UNION ALL TABLE added
            """)
        .params(
            Refusal.unlessFits("street", street1, 40),
            street2 == null || street2.isBlank()
                ? ""
                : Refusal.unlessFits("street's second line", street2, 40),
            Refusal.unlessFits("city", city, 30),
            Refusal.unlessFits("state", state, 20),
            Refusal.unlessFits("postal code", zip, 10),
            Refusal.unlessFits("country", country, 50))
        .query(Integer.class)
        .optional()
        .orElseThrow(() -> new Refusal("We do not ship to " + country + "."));
  }
}
