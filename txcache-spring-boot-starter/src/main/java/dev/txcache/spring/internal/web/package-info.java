/** Web requests, the freshness tokens that they carry, and HTTP clients. Not public API. */
@NullMarked
package dev.txcache.spring.internal.web;

import org.jspecify.annotations.NullMarked;
