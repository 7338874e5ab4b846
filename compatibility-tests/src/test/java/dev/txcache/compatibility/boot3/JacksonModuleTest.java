package dev.txcache.compatibility.boot3;

import com.fasterxml.jackson.databind.Module;
import com.fasterxml.jackson.databind.module.SimpleModule;
import com.fasterxml.jackson.databind.ser.std.ToStringSerializer;
import dev.txcache.compatibility.values.Flags;
import dev.txcache.compatibility.values.JacksonChecks;
import org.springframework.context.annotation.Bean;

class JacksonModuleTest extends JacksonChecks {
  @Bean
  static Module flags() {
    return new SimpleModule().addSerializer(Flags.class, ToStringSerializer.instance);
  }
}
