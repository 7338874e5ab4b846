ALTER TABLE country ADD PRIMARY KEY (co_id);
ALTER TABLE address ADD PRIMARY KEY (addr_id);
ALTER TABLE customer ADD PRIMARY KEY (c_id);
ALTER TABLE author ADD PRIMARY KEY (a_id);
ALTER TABLE item ADD PRIMARY KEY (i_id);
ALTER TABLE orders ADD PRIMARY KEY (o_id);
ALTER TABLE order_line ADD PRIMARY KEY (ol_o_id, ol_id);
ALTER TABLE cc_xacts ADD PRIMARY KEY (cx_o_id);
ALTER TABLE shopping_cart ADD PRIMARY KEY (sc_id);
ALTER TABLE shopping_cart_line ADD PRIMARY KEY (scl_sc_id, scl_i_id);

CREATE INDEX ON item (i_subject);
CREATE INDEX ON item (i_title);
CREATE INDEX ON item (i_a_id);
CREATE INDEX ON author (a_lname);
CREATE INDEX ON customer (c_uname);
CREATE INDEX ON customer (c_addr_id);
CREATE INDEX ON address (addr_co_id);
CREATE INDEX ON address (addr_zip);
CREATE INDEX ON country (co_name);
CREATE INDEX ON orders (o_c_id);
CREATE INDEX ON orders (o_date);
CREATE INDEX ON order_line (ol_i_id);
CREATE INDEX ON shopping_cart_line (scl_i_id);

SELECT setval('orders_o_id_seq', max(o_id)) FROM orders;
SELECT setval('address_addr_id_seq', max(addr_id)) FROM address;
SELECT setval('customer_c_id_seq', max(c_id)) FROM customer;
