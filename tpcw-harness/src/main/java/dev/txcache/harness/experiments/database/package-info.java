/** Experiments on PostgreSQL itself: what the extension, its pins and the sibling patch cost it. */
@NullMarked
package dev.txcache.harness.experiments.database;

import org.jspecify.annotations.NullMarked;
