/** {@link dev.txcache.failover.spring.ExactlyOnce} for Spring Boot. */
@NullMarked
package dev.txcache.failover.spring;

import org.jspecify.annotations.NullMarked;
