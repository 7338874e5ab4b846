CREATE TABLE categories (id int, name varchar(50));

CREATE TABLE regions (id int, name varchar(25));

CREATE TABLE users (
    id serial, firstname varchar(20), lastname varchar(20), nickname varchar(20), password varchar(20),
    email varchar(50), rating int, balance float, creation_date timestamp, region int);

CREATE TABLE items (
    id serial, name varchar(100), description text, initial_price float, quantity int,
    reserve_price float, buy_now float, nb_of_bids int, max_bid float, start_date timestamp,
    end_date timestamp, seller int, category int);

CREATE TABLE old_items (LIKE items);

CREATE TABLE items_by_rc (item_id int, region int, category int, end_date timestamp);

CREATE TABLE bids (id serial, user_id int, item_id int, qty int, bid float, max_bid float, date timestamp);

CREATE TABLE comments (
    id serial, from_user_id int, to_user_id int, item_id int, rating int, date timestamp, comment text);

CREATE TABLE buy_now (id serial, buyer_id int, item_id int, qty int, date timestamp);
