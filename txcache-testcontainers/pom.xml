<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
         xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 https://maven.apache.org/xsd/maven-4.0.0.xsd">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>dev.txcache</groupId>
    <artifactId>txcache-parent</artifactId>
    <version>0.1.0-SNAPSHOT</version>
  </parent>

  <artifactId>txcache-testcontainers</artifactId>
  <description>PostgreSQL with the extension, and the cache server, as containers for an application's tests</description>

  <properties>
    <module.name>dev.txcache.testcontainers</module.name>
    <!-- These tests need an engine and the images, so the launcher asks for them. -->
    <skipTests>true</skipTests>
  </properties>

  <dependencies>
    <dependency>
      <!-- Testcontainers 1 and 2 name it differently, so an application adds its own. -->
      <groupId>org.testcontainers</groupId>
      <artifactId>${testcontainers.prefix}jdbc</artifactId>
      <scope>provided</scope>
    </dependency>
    <dependency>
      <groupId>org.springframework.boot</groupId>
      <artifactId>spring-boot-testcontainers</artifactId>
      <optional>true</optional>
    </dependency>
    <dependency>
      <groupId>dev.txcache</groupId>
      <artifactId>txcache-spring-boot-starter</artifactId>
      <optional>true</optional>
    </dependency>
    <dependency>
      <groupId>dev.txcache</groupId>
      <artifactId>mip-failover</artifactId>
      <scope>test</scope>
    </dependency>
    <dependency>
      <groupId>dev.txcache</groupId>
      <artifactId>txcache-jdbc</artifactId>
      <scope>test</scope>
      <type>test-jar</type>
    </dependency>
    <dependency>
      <groupId>org.springframework.boot</groupId>
      <artifactId>spring-boot-starter-jdbc</artifactId>
      <scope>test</scope>
    </dependency>
    <dependency>
      <groupId>org.springframework.boot</groupId>
      <artifactId>spring-boot-starter-test</artifactId>
      <scope>test</scope>
    </dependency>
    <dependency>
      <groupId>org.testcontainers</groupId>
      <artifactId>${testcontainers.prefix}junit-jupiter</artifactId>
      <scope>test</scope>
    </dependency>
  </dependencies>

  <build>
    <resources>
      <resource>
        <directory>src/main/resources</directory>
        <filtering>true</filtering>
      </resource>
    </resources>
  </build>
</project>
