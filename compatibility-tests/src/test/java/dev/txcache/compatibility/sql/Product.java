package dev.txcache.compatibility.sql;

import org.springframework.data.relational.core.mapping.Table;

@Table("product")
record Product(@org.springframework.data.annotation.Id Integer id, String name) {}
