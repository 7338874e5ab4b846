CREATE TABLE country (
    co_id int, co_name varchar(50), co_exchange numeric(12, 6), co_currency varchar(18));

CREATE TABLE address (
    addr_id serial, addr_street1 varchar(40), addr_street2 varchar(40), addr_city varchar(30),
    addr_state varchar(20), addr_zip varchar(10), addr_co_id int);

CREATE TABLE customer (
    c_id serial, c_uname varchar(20), c_passwd varchar(20), c_fname varchar(15), c_lname varchar(15),
    c_addr_id int, c_phone varchar(16), c_email varchar(50), c_since date, c_last_visit date,
    c_login timestamp, c_expiration timestamp, c_discount numeric(5, 2), c_balance numeric(17, 2),
    c_ytd_pmt numeric(17, 2), c_birthdate date, c_data varchar(500));

CREATE TABLE author (
    a_id int, a_fname varchar(20), a_lname varchar(20), a_mname varchar(20), a_dob date,
    a_bio varchar(500));

CREATE TABLE item (
    i_id int, i_title varchar(60), i_a_id int, i_pub_date date, i_publisher varchar(60),
    i_subject varchar(60), i_desc varchar(500), i_related1 int, i_related2 int, i_related3 int,
    i_related4 int, i_related5 int, i_thumbnail varchar(40), i_image varchar(40),
    i_srp numeric(17, 2), i_cost numeric(17, 2), i_avail date, i_stock int, i_isbn char(13),
    i_page int, i_backing varchar(15), i_dimensions varchar(25));

CREATE TABLE orders (
    o_id serial, o_c_id int, o_date timestamp, o_sub_total numeric(17, 2), o_tax numeric(17, 2),
    o_total numeric(17, 2), o_ship_type varchar(10), o_ship_date timestamp, o_bill_addr_id int,
    o_ship_addr_id int, o_status varchar(15));

CREATE TABLE order_line (
    ol_o_id int, ol_id int, ol_i_id int, ol_qty int, ol_discount numeric(5, 2),
    ol_comments varchar(100));

CREATE TABLE cc_xacts (
    cx_o_id int, cx_type varchar(10), cx_num numeric(16), cx_name varchar(31), cx_expiry date,
    cx_auth_id char(15), cx_xact_amt numeric(17, 2), cx_xact_date timestamp, cx_co_id int);

CREATE TABLE shopping_cart (
    sc_id serial, sc_c_id int, sc_date timestamp, sc_sub_total numeric(17, 2),
    sc_tax numeric(17, 2), sc_ship_cost numeric(17, 2), sc_total numeric(17, 2),
    sc_c_fname varchar(15), sc_c_lname varchar(15), sc_c_discount numeric(5, 2));

CREATE TABLE shopping_cart_line (
    scl_sc_id int, scl_i_id int, scl_qty int, scl_cost numeric(17, 2), scl_srp numeric(17, 2),
    scl_title varchar(60), scl_backing varchar(15));
