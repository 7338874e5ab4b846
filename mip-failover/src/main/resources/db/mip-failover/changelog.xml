<?xml version="1.0" encoding="UTF-8"?>
<!-- Installs or upgrades the stock schema of mip-failover with Liquibase. -->
<databaseChangeLog xmlns="http://www.liquibase.org/xml/ns/dbchangelog"
    xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
    xsi:schemaLocation="http://www.liquibase.org/xml/ns/dbchangelog
        http://www.liquibase.org/xml/ns/dbchangelog/dbchangelog-latest.xsd">
  <changeSet id="mip-failover" author="txcache" dbms="postgresql" runOnChange="true">
    <sqlFile path="beforeMigrate__mip_failover.sql" relativeToChangelogFile="true" splitStatements="false"
        stripComments="false"/>
  </changeSet>
</databaseChangeLog>
