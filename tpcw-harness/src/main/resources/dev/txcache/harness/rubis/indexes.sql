INSERT INTO items_by_rc
SELECT items.id, region, category, end_date FROM items JOIN users ON users.id = seller ORDER BY 1;

ALTER TABLE categories ADD PRIMARY KEY (id);
ALTER TABLE regions ADD PRIMARY KEY (id);
ALTER TABLE users ADD PRIMARY KEY (id), ADD UNIQUE (nickname);
ALTER TABLE items ADD PRIMARY KEY (id);
ALTER TABLE old_items ADD PRIMARY KEY (id);
ALTER TABLE bids ADD PRIMARY KEY (id);
ALTER TABLE comments ADD PRIMARY KEY (id);
ALTER TABLE buy_now ADD PRIMARY KEY (id);

CREATE INDEX ON users (nickname, password);
CREATE INDEX ON users (region);
CREATE INDEX ON items (seller);
CREATE INDEX ON items (category);
CREATE INDEX ON old_items (seller);
CREATE INDEX ON old_items (category);
CREATE INDEX ON items_by_rc (region, category);
CREATE INDEX ON bids (user_id);
CREATE INDEX ON bids (item_id);
CREATE INDEX ON comments (from_user_id);
CREATE INDEX ON comments (to_user_id);
CREATE INDEX ON comments (item_id);
CREATE INDEX ON buy_now (buyer_id);
CREATE INDEX ON buy_now (item_id);

SELECT setval('users_id_seq', max(id)) FROM users;
SELECT setval('items_id_seq', max(id)) FROM items;
