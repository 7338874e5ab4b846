package dev.txcache.compatibility.boot3;

import dev.txcache.compatibility.values.Flags;
import dev.txcache.compatibility.values.JacksonChecks;
import org.springframework.context.annotation.Bean;

class JacksonModuleTest extends JacksonChecks {
  @Bean
  static com.fasterxml.jackson.databind.Module flags() {
    return new com.fasterxml.jackson.databind.module.SimpleModule()
        .addSerializer(
            Flags.class, com.fasterxml.jackson.databind.ser.std.ToStringSerializer.instance);
  }
}
