/** The bookstore as HTML, for a person. Its templates are in {@code resources/templates}. */
@NullMarked
package dev.txcache.harness.bookstore.web;

import org.jspecify.annotations.NullMarked;
