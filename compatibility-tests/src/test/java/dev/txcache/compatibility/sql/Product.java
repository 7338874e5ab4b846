package dev.txcache.compatibility.sql;

@org.springframework.data.relational.core.mapping.Table("product")
record Product(@org.springframework.data.annotation.Id Integer id, String name) {}
