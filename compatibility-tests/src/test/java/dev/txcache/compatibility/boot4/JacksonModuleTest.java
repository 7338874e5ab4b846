package dev.txcache.compatibility.boot4;

import dev.txcache.compatibility.values.Flags;
import dev.txcache.compatibility.values.JacksonChecks;
import org.springframework.context.annotation.Bean;

class JacksonModuleTest extends JacksonChecks {
  @Bean
  static tools.jackson.databind.JacksonModule flags() {
    return new tools.jackson.databind.module.SimpleModule()
        .addSerializer(Flags.class, tools.jackson.databind.ser.std.ToStringSerializer.instance);
  }
}
