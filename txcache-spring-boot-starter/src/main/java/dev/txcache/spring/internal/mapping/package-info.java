/** What Hibernate, MyBatis, Spring Data and Jackson need of a cache. Not public API. */
@NullMarked
package dev.txcache.spring.internal.mapping;

import org.jspecify.annotations.NullMarked;
