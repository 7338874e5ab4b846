/**
 * Wires TxCache into Spring Boot. Applications use Spring's annotations, and seldom anything from
 * here.
 */
@NullMarked
package dev.txcache.spring;

import org.jspecify.annotations.NullMarked;
