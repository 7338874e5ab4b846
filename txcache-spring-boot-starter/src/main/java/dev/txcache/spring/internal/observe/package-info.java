/** Meters, health and the Actuator endpoint. Not public API. */
@NullMarked
package dev.txcache.spring.internal.observe;

import org.jspecify.annotations.NullMarked;
