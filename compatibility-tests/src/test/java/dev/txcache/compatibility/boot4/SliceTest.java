package dev.txcache.compatibility.boot4;

import dev.txcache.compatibility.library.Library;
import dev.txcache.compatibility.library.SliceChecks;
import org.springframework.boot.data.jpa.test.autoconfigure.DataJpaTest;
import org.springframework.test.context.ContextConfiguration;

/** A test slice leaves TxCache out, and must still start. */
@DataJpaTest
@ContextConfiguration(classes = Library.class)
class SliceTest extends SliceChecks {}
